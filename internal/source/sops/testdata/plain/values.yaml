greeting: copper-kettle-46
serial: 87654321
replicas: 1
