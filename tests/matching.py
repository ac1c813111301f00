from caraway.condor.classad import examine


def matches(one, other, now=None):
    """Whether each ad's Requirements accept the other."""
    return all(examine("MY.Requirements", *ads, now).holds for ads in ((one, other), (other, one)))
