# Known findings that the gate lets pass. To add one:
#   superred accept superred.yaml ID --reason TEXT --expires YYYY-MM-DD
accepted:
