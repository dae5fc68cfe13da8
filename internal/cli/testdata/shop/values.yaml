colour: grey
# The chart puts this into a ConfigMap, outside any Secret.
apiToken: none-given
# With a namespace here, the chart writes a ConfigMap into it.
elsewhere: ""
# These are shell scripts. An empty one leaves its hook out.
migrate: ""
check: ""
deletePolicy: before-hook-creation
