# Qualifies a containerd template. This one is outdated, so the node stays NotReady.
provisioner: k3s
containerd_template: k3s-outdated.toml.tmpl
timeout: 90
