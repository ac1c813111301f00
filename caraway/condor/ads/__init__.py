"""Ads in the forms that HTCondor's tools print."""
