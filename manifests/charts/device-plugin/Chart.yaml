apiVersion: v2
name: device-plugin
description: A stand-in for NVIDIA's and AMD's device plugin charts, for fake GPUs.
version: 0.1.0
