"""OpenG2P's partner API, by which PBMS hands over envelopes and asks after them."""
