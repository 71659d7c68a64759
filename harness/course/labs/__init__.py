"""What the lessons break and measure: faulty twins, damaged logs, experiments. One or two modules a lesson."""
