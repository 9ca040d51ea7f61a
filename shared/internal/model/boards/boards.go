// Package boards holds the rules about boards that the settings do not state.
package boards

import (
	"slices"
	"strings"

	"github.com/topk/topk/shared/internal/model/window"
	"github.com/topk/topk/shared/settings"
)

// Doctor receives the probe events of topk doctor, so that users' boards stay untouched.
const Doctor = "_doctor"

// IsInternal reports whether a board is the service's own. No declared board's name starts with an underscore.
func IsInternal(name string) bool { return strings.HasPrefix(name, "_") }

// Running returns the settings as the services use them: with the doctor's board, and one spelling for each window.
func Running(s settings.Settings) settings.Settings {
	doctor := settings.NewBoard()
	doctor.Windows = []string{"15m"}
	running := settings.Boards{Doctor: doctor}
	for name, board := range s.Boards {
		board.Windows = slices.Clone(board.Windows)
		for i, text := range board.Windows {
			duration, _ := window.Parse(text) // The settings are valid.
			board.Windows[i] = window.Name(duration)
		}
		running[name] = board
	}
	s.Boards = running
	return s
}

// Of returns a board's settings. Events can belong to an undeclared board because it was removed or renamed,
// or because a deploy that adds it is half finished. Such a board gets the settings that lose nothing:
// it is not trimmed, in case it is exact, and queries read its history, in case it is deduplicated.
func Of(boards settings.Boards, name string) settings.Board {
	if board, declared := boards[name]; declared {
		return board
	}
	board := settings.NewBoard()
	board.Exact = true
	board.Dedupe = true
	return board
}
