"""Files as phones, browsers and cameras write them."""

import av
import numpy as np
import soxr

from emolab.dsp.audio import RATE

#: By file name: the container, the codec, the rate and the container's options.
KINDS = {
    "memo.m4a": ("ipod", "aac", 44100, {}),
    "raw.aac": ("adts", "aac", 16000, {}),
    "browser.webm": ("webm", "libopus", 48000, {"live": "1"}),
    "browser.wav": ("webm", "libopus", 48000, {}),
    "message.opus": ("ogg", "libopus", 48000, {}),
    "video.mp4": ("mp4", "aac", 16000, {}),
    "fragments.mp4": ("mp4", "aac", 16000, {"movflags": "frag_keyframe+empty_moov"}),
    "video.mkv": ("matroska", "flac", 16000, {}),
    "video.avi": ("avi", "pcm_s16le", 16000, {}),
    "talk.mp3": ("mp3", "libmp3lame", 22050, {}),
    "no length.mp3": ("mp3", "libmp3lame", 44100, {"write_xing": "0"}),
    "mp3 inside.wav": ("wav", "libmp3lame", 16000, {}),
    "dictation.wma": ("asf", "wmav2", 16000, {}),
}


def encode(path, samples, kind=None):
    """Write mono `samples` at RATE as `kind`, by default the one of the file's name."""
    form, codec, rate, options = KINDS[kind or path.name]
    with av.open(str(path), "w", form, container_options=options) as container:
        picture = None
        if path.name.startswith("video"):
            picture = container.add_stream("mpeg4", 1, width=16, height=16)
            picture.codec_context.thread_count = 1
        sound = container.add_stream(codec, rate, layout="mono")
        sound.codec_context.bit_rate = 48_000
        sound.codec_context.thread_count = 1  # a test that forks must inherit no threads
        if options.get("write_xing"):
            sound.codec_context.options = {"abr": "1"}
        if picture:
            container.mux(picture.encode(av.VideoFrame(16, 16)) + picture.encode())
        stored = soxr.resample(samples.astype(np.float32), RATE, rate)
        frame = av.AudioFrame.from_ndarray(stored[None], "flt", "mono")
        frame.rate, frame.pts = rate, 0
        container.mux(sound.encode(frame) + sound.encode())
    return path


def remux(path, source, retime=lambda seconds: seconds, picture_from=None):
    """Copy the packets of `source` to the times that `retime` gives; None drops a packet."""
    with av.open(str(source)) as given, av.open(str(path), "w") as container:
        sound = container.add_stream_from_template(given.streams.audio[0])
        if picture_from is not None:
            picture = container.add_stream("mpeg4", 25, width=16, height=16)
            picture.codec_context.thread_count = 1
            for number in range(25):
                frame = av.VideoFrame(16, 16)
                frame.pts = round(25 * picture_from) + number
                container.mux(picture.encode(frame))
            container.mux(picture.encode())
        for packet in given.demux(audio=0):
            if packet.size and (time := retime(float(packet.pts * packet.time_base))) is not None:
                packet.pts = packet.dts = round(time / packet.time_base)
                packet.stream = sound
                container.mux(packet)
    return path


def with_tracks(path, tracks, default):
    """Write each of `tracks` as a sound track of its own."""
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("aac", RATE, layout="mono") for _ in tracks]
        for number, stream in enumerate(streams):
            stream.codec_context.thread_count, stream.codec_context.bit_rate = 1, 48_000
            stream.disposition = av.stream.Disposition.default.value * (number == default)
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.rate, frame.pts = RATE, 0
            container.mux(stream.encode(frame) + stream.encode())
    return path


def decode(path):
    """Every sample of a mono file and its rate, by the plainest use of FFmpeg."""
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return (samples / 32768 if samples.dtype == np.int16 else samples).astype("f"), frames[0].rate
