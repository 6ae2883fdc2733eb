"""A chart is described once, and drawn from that for a web page, as a PDF, and as CSV. So the three agree."""
