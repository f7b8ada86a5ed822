"""What a user would write without premia. Nothing here imports it."""
