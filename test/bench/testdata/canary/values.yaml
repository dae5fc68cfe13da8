replicas: 1
errorRate: "0"
