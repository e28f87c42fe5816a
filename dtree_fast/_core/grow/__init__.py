"""The growers, which call the splitter node after node."""
