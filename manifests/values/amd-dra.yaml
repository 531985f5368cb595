# The chart's own values serve.
{}
