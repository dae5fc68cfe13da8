open: visible-value
# sops:enc
closed: hidden-value
list:
  - visible-item
  # sops:enc
  - hidden-item
