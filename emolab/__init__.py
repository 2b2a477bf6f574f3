"""Speech emotion recognition research."""
