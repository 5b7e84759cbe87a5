"""What a run is asked to do: the plugins that exist, their parameters, and suite files."""
