# What a failure looks like: on one node of three, containerd's default runtime is still runc.
nodes: 3
gpus: 2
fault: runtime-not-default
fault_nodes: 1
