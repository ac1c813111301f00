"""A what-if done as the server's workers do it, but in this process."""

from caraway.experiments.workers.work import WhatIf


def run(request, progress=lambda fraction: None):
    work = WhatIf(request)
    return work.join([work.do(part, None, progress) for part in range(work.count_parts())])
