# The model is fitted on the returns as they are.
name: iid
