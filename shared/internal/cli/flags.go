package cli

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	_ "time/tzdata" // --tz works on machines with no zone files.

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/topk/topk/shared/internal/model/query"
)

// checkedFlag is text that is validated as it is parsed, so that a typo is a usage error and needs no server.
type checkedFlag struct {
	text  string
	check func(string) error
}

func (f *checkedFlag) String() string { return f.text }
func (f *checkedFlag) Type() string   { return "string" }

func (f *checkedFlag) Set(text string) error {
	f.text = text
	return f.check(text)
}

// pairsFlag collects NAME=VALUE, one value for each name.
type pairsFlag struct {
	pairs map[string]string
	check func(pair string) error
}

func (f *pairsFlag) String() string { return "" }
func (f *pairsFlag) Type() string   { return "string" }

// Set takes a name with no "=" for its own value.
func (f *pairsFlag) Set(pair string) error {
	name, value, hasValue := strings.Cut(pair, "=")
	if !hasValue {
		value = name
	}
	if first, seen := f.pairs[name]; seen && first != value {
		return fmt.Errorf("%s is given twice, with different values; it takes one", name)
	}
	if f.pairs == nil {
		f.pairs = map[string]string{}
	}
	f.pairs[name] = value
	return f.check(pair)
}

// flagName turns min_score into min-score.
func flagName(p *query.Parameter) string { return strings.ReplaceAll(p.Name, "_", "-") }

// addQueryFlags gives cmd a flag for each parameter of a kind of query.
func addQueryFlags(cmd *cobra.Command, kind query.Kind, except ...string) {
	for p := range kind.Parameters {
		name := flagName(p)
		switch {
		case p.Usage == "" || slices.Contains(except, p.Name):
			continue
		case p.Named:
			cmd.Flags().Var(&pairsFlag{check: p.Check}, name, p.Usage)
		case p.Repeats:
			cmd.Flags().StringArray(name, nil, p.Usage)
		case p.Boolean:
			cmd.Flags().Bool(name, false, p.Usage)
		case len(name) == 1:
			cmd.Flags().VarP(&checkedFlag{check: p.Check}, name, name, p.Usage)
		default:
			cmd.Flags().Var(&checkedFlag{check: p.Check}, name, p.Usage)
		}
		suggest(cmd, name, p.Examples...)
	}
	if cmd.Flags().Lookup("window") == nil {
		return
	}
	for _, pair := range [][2]string{{"window", "period"}, {"window", "from"}, {"period", "from"}, {"at", "from"}} {
		cmd.MarkFlagsMutuallyExclusive(pair[0], pair[1])
	}
}

// queryValues has only the flags that were given, so the defaults stay the server's.
func queryValues(cmd *cobra.Command, kind query.Kind) url.Values {
	values := url.Values{}
	for p := range kind.Parameters {
		if p.Usage == "" || !cmd.Flags().Changed(flagName(p)) {
			continue
		}
		value := cmd.Flags().Lookup(flagName(p)).Value
		switch value := value.(type) {
		case *pairsFlag:
			for name, text := range value.pairs {
				values.Set(p.Name+"."+name, text)
			}
		case pflag.SliceValue:
			values[p.Name] = value.GetSlice()
		default:
			values.Set(p.Name, value.String())
		}
	}
	return values
}

// suggest makes the shell complete a flag with these values, and not with file names.
func suggest(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// oneID accepts exactly one argument, an item's id.
func oneID(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("%s takes one item id; quote an id with spaces, and put -- before one that starts with a dash", cmd.Name())
	}
	return nil
}

func choiceFlag(cmd *cobra.Command, value *string, name, usage string, choices ...string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		*value = strings.ToLower(text)
		if !slices.Contains(choices, *value) {
			return fmt.Errorf("use one of %s", strings.Join(choices, ", "))
		}
		return nil
	})
	suggest(cmd, name, choices...)
}

// rejectRepeatedFlags fails if a single-valued flag was given two values. By default the last would silently win.
func rejectRepeatedFlags(cmd *cobra.Command, args []string) error {
	if cmd.DisableFlagParsing {
		return nil
	}
	flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.AddFlagSet(cmd.Flags())
	given := map[string]string{}
	return flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		_, repeatable := flag.Value.(pflag.SliceValue)
		_, hasPairs := flag.Value.(*pairsFlag)
		if first, seen := given[flag.Name]; seen && first != value && !repeatable && !hasPairs {
			return fmt.Errorf("--%s is given twice, with different values; it takes one", flag.Name)
		}
		given[flag.Name] = value
		return nil
	})
}
