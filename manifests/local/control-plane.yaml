# The control plane's programs and their flags. Nothing here listens without asking for a credential.

etcd:
  - /opt/etcd/bin/etcd
  - --data-dir=/var/lib/etcd
  - --unsafe-no-fsync  # the data is in memory
  - --heartbeat-interval=10
  - --election-timeout=50
  - --listen-client-urls=https://127.0.0.1:2379
  - --advertise-client-urls=https://127.0.0.1:2379
  - --client-cert-auth
  - --trusted-ca-file=/etc/pki/etcd-ca.crt
  - --cert-file=/etc/pki/etcd.crt
  - --key-file=/etc/pki/etcd.key
  - --listen-peer-urls=https://127.0.0.1:2380
  - --initial-advertise-peer-urls=https://127.0.0.1:2380
  - --initial-cluster=default=https://127.0.0.1:2380
  - --peer-client-cert-auth
  - --peer-trusted-ca-file=/etc/pki/etcd-ca.crt
  - --peer-cert-file=/etc/pki/etcd.crt
  - --peer-key-file=/etc/pki/etcd.key

kube-apiserver:
  - $kubernetes/kube-apiserver
  - --advertise-address=$gateway
  - --secure-port=443
  - --service-cluster-ip-range=$services
  - --anonymous-auth=false
  - --authorization-mode=Node,RBAC
  - --enable-admission-plugins=NodeRestriction
  - --allow-privileged
  - --client-ca-file=/etc/pki/ca.crt
  - --tls-cert-file=/etc/pki/apiserver.crt
  - --tls-private-key-file=/etc/pki/apiserver.key
  - --etcd-servers=https://127.0.0.1:2379
  - --etcd-cafile=/etc/pki/etcd-ca.crt
  - --etcd-certfile=/etc/pki/etcd.crt
  - --etcd-keyfile=/etc/pki/etcd.key
  - --kubelet-certificate-authority=/etc/pki/ca.crt
  - --kubelet-client-certificate=/etc/pki/admin.crt
  - --kubelet-client-key=/etc/pki/admin.key
  - --kubelet-preferred-address-types=InternalIP
  - --service-account-issuer=https://kubernetes.default.svc
  - --service-account-key-file=/etc/pki/tokens.key
  - --service-account-signing-key-file=/etc/pki/tokens.key
  - --shutdown-watch-termination-grace-period=1s  # or it takes 60 s to exit
  - --profiling=false

kube-controller-manager:
  - $kubernetes/kube-controller-manager
  - --kubeconfig=/etc/admin.kubeconfig
  - --secure-port=0
  - --leader-elect=false
  - --root-ca-file=/etc/pki/ca.crt
  - --service-account-private-key-file=/etc/pki/tokens.key
  - --kube-api-qps=5000
  - --kube-api-burst=5000

kube-scheduler:
  - $kubernetes/kube-scheduler
  - --kubeconfig=/etc/admin.kubeconfig
  - --secure-port=0
  - --leader-elect=false
  - --kube-api-qps=5000
  - --kube-api-burst=5000
