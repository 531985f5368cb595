# Two upgrades in place, on local clusters. The second one's new nodes have no kernel headers.
include:
  - kubernetes: 1.30
    upgrade: {kubernetes: 1.31}
  - kubernetes: 1.29
    stack: nvidia-operator
    upgrade: {kubernetes: 1.30, fault: kernel-headers-missing}
