package cost

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topk/topk/shared/settings"
)

// assumed is empty for a load of plain boards with no settings file.
func (t traffic) assumed() (notes []string) {
	if t.Declared != nil && t.feeds > 1 {
		notes = append(notes, fmt.Sprintf("the events are split evenly %.0f ways, among the sources and the boards that have none", t.feeds))
	}
	if len(t.Matches) > 0 || slices.ContainsFunc(t.boards, func(b board) bool { return b.source != "" }) {
		notes = append(notes, fmt.Sprintf("rows for each event posted: %.3g", t.rowsPerEvent()))
	}
	if t.ArchiveDays > 0 {
		notes = append(notes, fmt.Sprintf("the archive keeps events for %dd", t.ArchiveDays))
	}
	if t.Declared == nil {
		return append(notes, t.assumedOf(t.boards[0])...)
	}
	for _, b := range t.boards {
		declared := t.Declared[b.name]
		own := t.assumedOf(b)
		if declared.Rules.Where != "" || b.match < 1 {
			own = append(own, fmt.Sprintf("it counts %.6g%% of its records (--match)", 100*b.match))
		}
		if declared.Exact {
			own = append(own, "exact is not modelled, and costs more")
		}
		if !slices.Equal(declared.Windows, settings.NewBoard().Windows) {
			own = append(own, "it is priced with the default windows")
		}
		for _, note := range own {
			notes = append(notes, b.name+": "+note)
		}
	}
	return notes
}

func (t traffic) assumedOf(b board) (notes []string) {
	if b.actors {
		notes = append(notes, "no actor repeats")
	}
	if b.amounts {
		notes = append(notes, "an amount has four digits")
	}
	if b.returns > 0 {
		notes = append(notes, fmt.Sprintf("%.6g%% of the events are returns (--returns)", 100*b.returns))
	}
	if b.groups != float64(t.Groups) {
		notes = append(notes, fmt.Sprintf("%.0f groups are active (--groups)", b.groups))
	}
	var values []string
	for _, c := range b.combinations {
		values = append(values, fmt.Sprintf("%s=%.0f", c.Combination, c.values))
	}
	if values != nil {
		notes = append(notes, "the active values are "+strings.Join(values, ", ")+" (--values)")
	}
	return notes
}
