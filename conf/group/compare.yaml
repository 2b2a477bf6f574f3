# openSMILE's ComParE_2016: 6,373 features. Needs the extra [opensmile], which is for research only.
_target_: emolab.features.groups.opensmile.ComParE
