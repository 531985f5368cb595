# The GPUs of EC2 instance families, from DescribeInstanceTypes as recorded in moto 5.2.7:
# https://github.com/getmoto/moto/blob/master/moto/ec2/resources/instance_types.json
# p3 and g4ad, which that lacks, are from https://aws.amazon.com/ec2/instance-types/
# A size that is not listed has `gpus`. The fractional families have one logical GPU.

g4ad: {vendor: amd, gpus: 1, sizes: {8xlarge: 2, 16xlarge: 4}}
g4dn: {gpus: 1, sizes: {12xlarge: 4, metal: 8}}
g5: &g5 {gpus: 1, sizes: {12xlarge: 4, 24xlarge: 4, 48xlarge: 8}}
g5g: {gpus: 1, sizes: {16xlarge: 2, metal: 2}}
g6: *g5
g6e: *g5
g6f: {gpus: 1}
gr6: {gpus: 1}
gr6f: {gpus: 1}
g7: &g7 {gpus: 1, sizes: {12xlarge: 2, 24xlarge: 4, 48xlarge: 8, metal: 8}}
g7e: *g7
p3: {gpus: 1, sizes: {8xlarge: 4, 16xlarge: 8}}
p3dn: {gpus: 8}
p4d: {gpus: 8}
p4de: {gpus: 8}
p5: {gpus: 8, sizes: {4xlarge: 1}}
p5e: {gpus: 8}
p5en: {gpus: 8}
p6-b200: {gpus: 8}
p6-b300: {gpus: 8}
