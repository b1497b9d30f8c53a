"""helmline's benchmark. Start it with `benches/run`."""
