"""The long-running listener: sources, engines, the publisher and the service around them."""
