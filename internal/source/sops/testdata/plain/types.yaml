# A comment at the top.
text: correct-horse
empty: ""
nothing: null
count: 3
large: 12345678
negative: -7
octal: 0644
ratio: 0.125
switch: true
word: "on"
digits: "007"
moment: 2031-04-05T06:07:08Z
unicode: "naïve ✓ 😀 \u0085 \x7f \\ \" <&>"
block: |
  first line
    second line
list:
  # A comment in a list.
  - one-item # A comment after an item.
  - [2, false]
  - {inner: deep-value}
  - []
defaults: &defaults
  size: small-size
merged:
  <<: *defaults
  extra: {}
note_unencrypted: left as it is
---
second: another-document
