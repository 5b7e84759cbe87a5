"""What is said in a terminal while work goes on, and how other people's text is made safe."""
