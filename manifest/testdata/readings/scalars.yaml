apiVersion: example.com/v1
kind: Sample
metadata:
  name: scalars
spec:
  integers: [0644, 0o644, 089, 0x1F, 0b101, -0b11, +12, -0, 1_000, 9223372036854775807, 9223372036854775808, 99999999999999999999]
  floats: [1e3, 1.0, 1.10, .5, -.5, 5., 1e-7, 1e21, 12e03, 1234e567, 1_0.5, -0.0, 1.2345678901234567e18]
  booleans: [yes, No, ON, off, y, N, True, tRue, "yes", 'no']
  nulls: [~, null, Null, nULL, "null"]
  empty:
  strings: [1:30, 1.2.3, 0x, +, 1e, Inf, 0x1p3, 10Gi, =, <<, café, "\u00e9\x41\U0001F680\e"]
  times: [2001-12-14, 2001-12-14T21:59:43.10Z, 2001-12-14 21:59:43.10, 2001-1-2]
  tagged: [!!str 12, !!int "12", !!float 3, !!bool "yes", !!null "", !!binary aGVsbG8=, !!binary /+8=, !!timestamp 2001-12-14, !other 12]
  keys: {1: a, 0x10: b, on: c, 1.50: d, 3.14159265358979: e, 2001-12-14: f, "<<": g, .inf: h}
  repeated: first
  repeated: last
  folded: >
    one
    two

    three
  plain: one
    two
  kept: |+
    text

  dashes: |
    ---
    inside
    ...
  last: |
    no final newline