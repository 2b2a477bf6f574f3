# openSMILE's eGeMAPSv02: 88 features. Needs the extra [opensmile], which is for research only.
_target_: emolab.features.groups.opensmile.EGeMAPS
