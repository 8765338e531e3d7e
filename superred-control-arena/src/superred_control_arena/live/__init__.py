"""All that imports ControlArena or Inspect, which takes seconds."""
