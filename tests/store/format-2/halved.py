import testbed


class Halved(testbed.TermRanker):
    def weight(self, stats):
        return stats.query_weight * stats.tf / 2


@testbed.hookimpl
def testbed_rankers():
    return {"halved": Halved}
