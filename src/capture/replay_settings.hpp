// How lanestep tells the replay program what to do. Nothing in a launch file can set these.
#pragma once

namespace lanestep::capture::replay {

inline constexpr char kProgram[] = "lib/lanestep/lanestep-replay";

inline constexpr char kFileVariable[] = "LANESTEP_REPLAY_FILE";
// The image to load, which may be an edited one, and the kernel's symbol there.
inline constexpr char kCodeVariable[] = "LANESTEP_REPLAY_CODE";
inline constexpr char kKernelVariable[] = "LANESTEP_REPLAY_KERNEL";
// Variables that do not get their saved values, between spaces.
inline constexpr char kOwnVariablesVariable[] = "LANESTEP_REPLAY_OWN_VARIABLES";
// Those that the image has under another symbol, as OLD=NEW between spaces.
inline constexpr char kNewSymbolsVariable[] = "LANESTEP_REPLAY_NEW_SYMBOLS";
// A folder to save the outputs in.
inline constexpr char kSaveVariable[] = "LANESTEP_REPLAY_SAVE";
// If not empty, `lanestep launch` has just made the file, so there is nothing to compare with.
inline constexpr char kIsNewVariable[] = "LANESTEP_REPLAY_IS_NEW";
// If not empty, the file is given the outcome and the outputs of this run.
inline constexpr char kKeepVariable[] = "LANESTEP_REPLAY_KEEP";

}  // namespace lanestep::capture::replay
