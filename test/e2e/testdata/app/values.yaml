tag: "1"
greeting: hello
password: first
changeCause: ""
sourceLabels: {}
optIn: {}
# Longer than Helm takes between two objects, even on a busy machine.
settle: 3s
gate: ""
pin: ""
