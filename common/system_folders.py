"""The folders that operating systems and file servers make for themselves."""

import re

SYSTEM_NAMES = re.compile(
    r"""
    (?i: \$?recycle[.\ ]bin | system\ volume\ information | found\.\d{3} )  # Windows
    | RECYCLER | RECYCLED  # old Windows; in other letters they are albums
    | (?i: __macosx | network\ trash\ folder | temporary\ items | thevolumesettingsfolder | icon\r )  # macOS
    | (?i: [@\#~](recycle|(recently-)?snapshots?) | @(eadir|tmp|sharebin|sharesnap|transcode|__thumb|syno\w+) )  # NAS
    | trashbox | lost\+found | LOST\.DIR  # Buffalo, Linux, Android
    """,
    re.VERBOSE,
)
