"""Lakes as earlier releases stored them, which every later release must open whole."""
