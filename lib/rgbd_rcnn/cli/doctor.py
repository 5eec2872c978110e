from argparse import ArgumentParser, Namespace

from rgbd_rcnn.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_device(parser)


def run(args: Namespace) -> int:
    from rgbd_rcnn.engine.health import examine

    broken = 0
    for finding in examine(args.gpu, args.cpu):
        print(f"{'BROKEN' if finding.remedy else 'ok':<6}  {finding.topic:<8}  {finding.text}", flush=True)
        if finding.remedy:
            print(f"{'':18}To mend it: {finding.remedy}")
            broken += 1
    return 1 if broken else 0
