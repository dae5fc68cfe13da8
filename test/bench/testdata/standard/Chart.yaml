apiVersion: v2
name: standard
description: The standard release of the benchmarks
version: 1.0.0
appVersion: v1
