"""What `plan` says of EKS cells: offline, and with an account on loopback."""

import json
import re
import subprocess
import sys

import pytest
from aws import catalog
from aws.account import POLICY, Account
from aws.wire import Refusal, model
from gpuqual.provisioners.eks.tags import in_seconds
from support import ROOT, gpuqual

from gpuqual.errors import InputError
from gpuqual.planning import costs, plan, runnable

BOTTLEROCKET = "image: bottlerocket-nvidia\n"
VENDOR_S = f"image_owner: {catalog.VENDOR}\nimage_family: al2023\n"


@pytest.fixture
def planned(tmp_path):
    def planned(text, online=False):
        (tmp_path / "m.yaml").write_text(f"provisioner: eks\n{text}")
        return plan(tmp_path / "m.yaml", online=online)

    return planned


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Account(tmp_path_factory.mktemp("aws")) as account:
        yield account


@pytest.fixture
def account(server):
    server.reset()
    return server


def user_data(text):
    return f"user_data: {json.dumps(text)}\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BOTTLEROCKET + user_data('[settings.kernel]\nlockdown = "integrity"'), "bottlerocket-lockdown"),
        (BOTTLEROCKET + user_data("settings.kernel.lockdown = 'integrity'"), "bottlerocket-lockdown"),
        (
            BOTTLEROCKET + user_data('[settings]\r\nkernel = {lockdown = "confidentiality"}'),
            "bottlerocket-lockdown",
        ),
        ("image: al2-gpu\nkubernetes: 1.32\ninstance_type: g5g.xlarge", "ami-wrong-architecture"),
        (f"{VENDOR_S}image: acme-x86_64-*\ninstance_type: g5g.xlarge", "ami-wrong-architecture"),
        ("instance_type: m7i-flex.large", "instance-has-no-gpu"),
        ("instance_type: inf2.xlarge", "instance-has-no-gpu"),
        ("instance_type: g4ad.xlarge", "instance-wrong-vendor"),
        ("stack: amd-device-plugin\ninstance_type: g5.xlarge", "instance-wrong-vendor"),
        ("gpus: 2", "instance-gpus-differ"),
        ("image: al2-gpu\nkubernetes: 1.33", "al2-discontinued"),
        ("image: al2-gpu\nkubernetes: 1.32\nupgrade: {kubernetes: 1.33}", "al2-discontinued"),
        ("image: ubuntu-24.04\nkubernetes: 1.30\nstack: nvidia-operator", "ami-not-found"),
        ("stack: nvidia-operator\nvalues: {driver: {enabled: true}}", "operator-driver-unsupported"),
        (
            "stack: nvidia-operator\nimage: al2023-nvidia@v20260714\nimage_has: nothing",
            "operator-driver-unsupported",
        ),
        (
            BOTTLEROCKET + "stack: nvidia-operator\nvalues: {driver: {enabled: true}}",
            "operator-driver-unsupported",
        ),
        (
            BOTTLEROCKET + "stack: nvidia-operator\nvalues: {devicePlugin: {enabled: true}}",
            "bottlerocket-second-plugin",
        ),
        (BOTTLEROCKET + "image_has: [driver, toolkit]", "bottlerocket-second-plugin"),
        ("stack: nvidia-dra\nkubernetes: 1.31", "dra-too-early"),
        ("kubernetes: 1.32\nupgrade: {kubernetes: 1.34}", "upgrade-skips-minor"),
        ("volume_size: 10Gi", "volume-smaller-than-snapshot"),
        (BOTTLEROCKET + user_data("#!/bin/sh\nhunter2"), "user-data-invalid"),
        (user_data("[settings.kernel]\nhunter2 = 1"), "user-data-invalid"),
        (user_data("kind: NodeConfig\nspec: [hunter2"), "user-data-invalid"),
        (
            user_data("kind: NodeConfig\nspec: {kubelet: {config: {registerWithTaints: [a]}}}"),
            "user-data-invalid",
        ),
        (
            user_data('MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="a"\n\n--b\nhunter2'),
            "user-data-invalid",
        ),
        (user_data("#!/bin/sh\n" + "#" * 16_384), "user-data-invalid"),
        ("image: ubuntu-22.04\n" + user_data("kind: NodeConfig"), "user-data-invalid"),
        (user_data("#!/bin/sh\n/etc/eks/bootstrap.sh @CLUSTER_NAME@"), "bootstrap-sh-on-al2023"),
        ("image: ami-0123456789abcdef0\nimage_family: custom", "bootstrap-user-data-missing"),
    ],
    ids=lambda value: value[:60],
)
def test_offline_errors_doom_only_their_cell_and_can_be_waived(planned, text, cause):
    (cell,) = planned(text)
    assert ([error.cause for error in cell.errors], len(runnable([cell]))) == ([cause], 1)
    assert (bool(cell.errors[0].fix), "hunter2" in str(cell.errors)) == (True, False)
    assert planned(f"{text}\nwaive: {cause}")[0].errors == []


@pytest.mark.parametrize(
    "text",
    [
        "",
        "instance_type: g5g.xlarge",
        "instance_type: g9z.xlarge",
        "kubernetes: 1.99\nstack: nvidia-operator\nchart_version: v99.1.0",
        BOTTLEROCKET + user_data('[settings.kernel]\nlockdown = "none"\n# lockdown = "integrity"'),
        BOTTLEROCKET + "stack: nvidia-operator",
        BOTTLEROCKET
        + "image_has: [driver, toolkit]\n"
        + user_data("settings.kubelet-device-plugins.nvidia.enabled = false"),
        "image: ubuntu-24.04\nstack: nvidia-operator\n" + user_data("#cloud-config\npackages: [jq]"),
        user_data("kind: NodeConfig\nspec: {cluster: {name: @CLUSTER_NAME@}}"),
        "cluster: production\nnode_group: gpu",
    ],
)
def test_what_is_fine_or_not_known_is_no_error(planned, text):
    assert planned(text)[0].errors == []


@pytest.mark.parametrize(
    "text", ["stack: nvidia-operator\nkubernetes: 1.31", "node_source: karpenter\nkarpenter_version: 1.5.0"]
)
def test_a_version_that_a_chart_does_not_list_is_a_warning(planned, text):
    assert [(each.severity, each.cause) for each in planned(text)[0].findings] == [
        ("warning", "kubernetes-not-listed")
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cluster: production\nstack: nvidia-operator", "changes only its own objects"),
        (
            "cluster: production\nupgrade: {kubernetes: 1.35}\nwaive: would-change-cluster",
            "changes only its own objects",
        ),
        (user_data("kind: NodeConfig\nspec: {cluster: {name: production}}"), "join the cluster production"),
        (
            "image: ubuntu-22.04\n" + user_data("#!/bin/sh\n/etc/eks/bootstrap.sh production"),
            "join the cluster production",
        ),
        (
            "image: ubuntu-22.04\n" + user_data("#!/bin/sh\n/etc/eks/bootstrap.sh $NAME"),
            "Write @CLUSTER_NAME@",
        ),
        ("labels: {a b: c}", "is not a label"),
        ("fault: gpu-unhealthy", "no use for 'fault'"),
        ("node_group: gpu", "is for a canary"),
        ("image: al2023-nvida", "Did you mean 'al2023-nvidia'?"),
        ("image: al2023-nvidia@newest", "al2023-nvidia@v20260714"),
        ("image: ami-0123456789abcdef0", "Add 'image_family'"),
        ("image: acme-*", "needs 'image_owner'"),
        ("kubernetes: 1.34.1", "EKS chooses the patch"),
        ("region: virginia", "is not a region"),
        ("nodes: 51", "the limit on EKS is 50"),
    ],
)
def test_bad_input_and_harm_are_refused(planned, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        runnable(planned(text))


def test_offline_needs_no_credentials_and_review_loads_no_boto3(tmp_path):
    (tmp_path / "m.yaml").write_text(
        "provisioner: eks\nmatrix: {instance_type: [g5.xlarge, g6.xlarge]}\nnodes: 2"
    )
    nothing = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"), "")
    ran = gpuqual("plan", tmp_path / "m.yaml", "--offline", "--json", env=nothing | {"AWS_PROFILE": "absent"})
    counts = {each["what"]: each["count"] for each in json.loads(ran.out)["costs"]}
    assert (ran.code, counts) == (0, {"g5.xlarge": 2, "g6.xlarge": 2, "EKS control plane": 1, "t3.large": 1})
    script = "import sys, pathlib, gpuqual.planning as p; p.plan(pathlib.Path(sys.argv[1]))"
    script += "; sys.exit('boto3' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", script, tmp_path / "m.yaml"]).returncode == 0


def test_only_cells_with_the_same_stack_and_version_share_a_control_plane(planned):
    cells = planned(
        "matrix: {kubernetes: [1.33, 1.34], image: [al2023-nvidia, al2023-nvidia@v1, bottlerocket-nvidia]}"
    )
    assert {each.what: each.count for each in costs(cells, online=False)}["EKS control plane"] == 4


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("image: al2023-nvidia@v20260601", []),
        ("image: bottlerocket-nvidia@v1.63.0", []),
        ("image: al2-gpu\nkubernetes: 1.32", []),
        ("image: ubuntu-22.04\nstack: nvidia-operator\nnode_source: karpenter", []),
        ("capacity: cr-0123", []),
        ("image: al2023-nvidia@v20200101", ["ami-not-found"]),
        ("image: ami-0123456789abcdef0\nimage_family: al2023", ["ami-not-found"]),
        (f"{VENDOR_S}image: nothing-*", ["ami-not-found"]),
        (f"{VENDOR_S}image: acme-gpu-*\nvolume_size: 30", ["volume-smaller-than-snapshot"]),
        (
            f"{VENDOR_S}image: acme-gpu-*\nvolume_size: 30\nnode_source: karpenter",
            ["volume-smaller-than-snapshot"],
        ),
        (f"{VENDOR_S}image: acme-gpu-*\n" + user_data("#!/bin/sh\n" + "#" * 15_000), ["user-data-invalid"]),
        (
            f"image: {catalog.VENDOR_S[0].id}\nimage_family: al2023\ninstance_type: g5g.xlarge",
            ["ec2-type-not-offered", "ami-wrong-architecture"],
        ),
        ("instance_type: g9z.xlarge", ["ec2-type-not-offered"]),
        ("zones: us-east-1a", ["ec2-type-not-offered"]),
        ("capacity: cr-0123\nnodes: 2", ["ec2-no-capacity"]),
        ("kubernetes: 1.99", ["kubernetes-not-offered", "ami-not-found"]),
        ("instance_type: g4dn.metal\nnodes: 11", ["ec2-quota"]),
        ("cluster: absent", ["not-found"]),
    ],
    ids=lambda value: str(value)[:60],
)
def test_online_findings(planned, account, text, causes):
    assert [error.cause for error in planned(text, online=True)[0].errors] == causes
    assert [action for action, _ in account.calls if not re.search(":(Describe|Get|List)", action)] == []


def test_a_pattern_expands_to_its_newest_images(planned, account):
    cells = [each.cell for each in planned(f"{VENDOR_S}image: acme-gpu-*\nimage_newest: 2", online=True)]
    assert [(cell.id, cell.image) for cell in cells] == [
        (f"eks-{ami.name}", ami.id) for ami in catalog.VENDOR_S[:0:-1]
    ]


def test_credentials_that_fail_are_inconclusive(account, tmp_path):
    def expired(action, asked):
        raise Refusal("ExpiredToken", "The security token included in the request is expired", 403)

    account.before = expired
    (tmp_path / "m.yaml").write_text("provisioner: eks")
    planned = gpuqual("plan", tmp_path / "m.yaml")
    ran = gpuqual("run", tmp_path / "m.yaml", results=tmp_path / "out")
    assert (planned.code, ran.code, ran.blame) == (3, 3, (None, "credentials-failed"))


def test_credentials_in_the_environment_that_expire(account, tmp_path):
    (tmp_path / "m.yaml").write_text("provisioner: eks")
    soon, past = (
        gpuqual("plan", tmp_path / "m.yaml", env={"AWS_CREDENTIAL_EXPIRATION": in_seconds(each)})
        for each in (1800, -1)
    )
    assert (soon.code, "credentials-may-expire" in soon.out) == (0, True)
    assert (past.code, "credentials-failed" in past.out) == (3, True)


def test_the_policy_allows_every_call_in_the_code_and_little_else():
    source = "".join(path.read_text() for path in (ROOT / "provisioners/eks").glob("*.py"))
    services = "ec2|eks|iam|ssm|sts|autoscaling|servicequotas"
    called = set(re.findall(rf'"((?:{services}):[A-Z]\w+)"', source)) - {"sts:AssumeRole", "sts:TagSession"}
    allowed = {action for statement in POLICY["Statement"] for action in statement["Action"]}
    assert called - allowed == set()
    assert all(
        name in model(service).operation_names for service, name in (each.split(":") for each in called)
    )
    # AWS checks these as a part of other calls.
    assert allowed - called == {
        *("ec2:DescribeKeyPairs", "ec2:RunInstances", "eks:TagResource"),
        *("iam:CreateServiceLinkedRole", "iam:PassRole", "iam:TagInstanceProfile", "iam:TagRole"),
    }
    assert json.loads(gpuqual("iam").out) == POLICY
