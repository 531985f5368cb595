# What a failure in one of the suites beyond the chain means. A test names its entry with the `cause` marker.

- cause: gpus-leak
  link: null
  explanation: >-
    A pod that requests no GPU can use them, behind the scheduler's back. With NVIDIA's runtime as the default,
    any image that sets NVIDIA_VISIBLE_DEVICES does so.
  fix: >-
    Pass devices through CDI or volume mounts, and set accept-nvidia-visible-devices-envvar-when-unprivileged
    to false. For AMD, see that the runtime adds no /dev/dri or /dev/kfd to every container.

- cause: gpu-granted-twice
  link: null
  explanation: Two pods were given the same GPU, though it is not meant to be shared.
  fix: See that only one device plugin or DRA driver serves the node, and that its device list is current.

- cause: gpu-not-released
  link: null
  explanation: After a pod has ended, its GPUs can't be given to the next.
  fix: Read kubelet's journal and the plugin's log for why the pod's devices were not freed.

- cause: claim-not-released
  link: null
  explanation: A claim is not prepared or not released. The DRA driver fails kubelet's call to prepare or unprepare it.
  fix: Read the DRA driver's log, and kubelet's journal for NodeUnprepareResources.

- cause: sharing-not-applied
  link: null
  explanation: The node does not offer its GPUs divided as was meant, or pods can't use them together.
  fix: See that the plugin has loaded the sharing configuration, and that the MIG instances or partitions exist.

- cause: gpu-condition
  link: null
  explanation: A health agent, such as Node Problem Detector, reports a fault in the node's GPUs.
  fix: Read the condition's message. Mend or replace the node.

- cause: xid-errors
  link: null
  explanation: A GPU has had an Xid or another error that is not an application's, though it computes now.
  fix: Look the error up in the vendor's catalog. Reset or replace the GPU.

- cause: exporter-misses-gpu
  link: null
  explanation: The metrics exporter is not ready, or leaves out a GPU, so monitoring would not see it fail.
  fix: Read the exporter's log, and see that its version supports the driver and the GPU.

- cause: version-unexpected
  link: null
  explanation: A node's software or GPU is not what the cell expects.
  fix: Use another image or chart version, or change the cell's `expect`.

- cause: version-skew
  link: null
  explanation: Nodes of one group differ, as during a rollout or after a package upgrade on some of them.
  fix: Finish the rollout, or replace the odd nodes.

- cause: reload-drops-devices
  link: null
  explanation: >-
    A running container loses its GPUs when systemd reloads, because a hook added them without the runtime
    knowing.
  fix: Inject devices through CDI, or create the /dev/char symlinks with `nvidia-ctk system create-dev-char-symlinks`.

- cause: restart-loses-gpus
  link: null
  explanation: After a restart of kubelet, the runtime or the plugin, a pod lost its GPUs or the resource did not return.
  fix: Read the plugin's log. It must register again whenever kubelet's socket is made anew.

- cause: remediation-stuck
  link: null
  explanation: The remediation workflow did not taint the node, drain it, or bring it back.
  fix: Read the operator's log, and the node's Argo workflow.
