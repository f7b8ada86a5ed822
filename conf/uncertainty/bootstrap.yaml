# Refit on resampled months. It serves any model.
name: bootstrap
draws: 50
