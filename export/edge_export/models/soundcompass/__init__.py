"""SoundCompass: pulls the sound from one direction out of a clip, at every mic."""

from edge_export.models.soundcompass.network import Soundcompass as Soundcompass
