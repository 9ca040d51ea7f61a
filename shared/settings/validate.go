package settings

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/topk/topk/shared/internal/model/window"
)

var (
	stackName = regexp.MustCompile(`^[a-z]([a-z0-9]|-[a-z0-9]){0,23}$`)
	boardName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
)

// problems gathers everything wrong with a file, so that one run names it all.
type problems []error

func (p *problems) need(ok bool, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

// oneOf also accepts an empty value, which stands for the first choice.
func (p *problems) oneOf(path, value string, choices ...string) {
	p.need(value == "" || slices.Contains(choices, value), "%s is %q; it must be %s", path, value, strings.Join(choices, " or "))
}

func unsetOrFrom(least float64, n *float64) bool { return n == nil || *n >= least && *n <= 1e18 }

// Validate names every setting that is out of range.
func (s Settings) Validate() error {
	var p problems
	p.need(stackName.MatchString(s.Name) && len(s.Name) <= 24,
		"name %q must be up to 24 lower-case letters, digits and single hyphens, starting with a letter", s.Name)
	p.need(s.Lanes >= 1 && s.Lanes <= 256, "lanes is %d; it must be from 1 to 256", s.Lanes)
	for _, origin := range s.CORSOrigins {
		p.need(isOrigin(origin), `cors_origins: %q must be "*" or a scheme and host with no path or wildcard, such as https://example.com`, origin)
	}
	s.validateShape(&p)
	p.need(len(s.Boards) > 0, "boards is empty; name at least one, or leave the key out")
	for _, name := range s.Boards.Names() {
		p.need(boardName.MatchString(name), "board name %q must be up to 64 letters, digits, '_', '.' and '-', starting with a letter or digit", name)
		s.Boards[name].validate(&p, "boards."+name)
	}
	s.Boards.validateSources(&p)
	s.Alerts.validate(&p, s.Boards)
	s.Archive.validate(&p, s.Boards)
	s.AWS.validate(&p)
	p.need(s.AWS.Aggregators <= max(s.Lanes, 1), "aws.aggregators is %d, but there are only %d lanes to share; lower it, or raise lanes", s.AWS.Aggregators, s.Lanes)
	return errors.Join(p...)
}

func isOrigin(text string) bool {
	u, err := url.Parse(text)
	return text == "*" || err == nil && u.Host != "" && !strings.Contains(u.Host, "*") && text == u.Scheme+"://"+u.Host
}

func (s Settings) validateShape(p *problems) {
	width, depth := s.Sketch.Size()
	p.need(s.Sketch.Epsilon >= 0 && s.Sketch.Epsilon < 1, "sketch.epsilon is %v; it must be between 0 and 1", s.Sketch.Epsilon)
	p.need(s.Sketch.Delta >= 0 && s.Sketch.Delta < 1, "sketch.delta is %v; it must be between 0 and 1", s.Sketch.Delta)
	p.need(width >= 1 && width <= 1<<20, "the sketch's width is %d; it must be from 1 to %d", width, 1<<20)
	p.need(depth >= 1 && depth <= 16, "the sketch's depth is %d; it must be from 1 to 16", depth)
	t := s.Tiers
	for i, tier := range []Tier{t.Seconds, t.Minutes, t.Hours, t.Days, t.All} {
		path := "tiers." + []string{"seconds", "minutes", "hours", "days", "all"}[i]
		p.need(tier.BudgetKB >= 1 && tier.BudgetKB <= 256, "%s.budget_kb is %d; it must be from 1 to 256", path, tier.BudgetKB)
		p.need(tier.Head >= 1, "%s.head is %d; it must be at least 1", path, tier.Head)
		// At its coarsest a cell takes one bit, and the tail may take half of the budget.
		p.need(width*depth <= tier.BudgetKB*4096, "a %d x %d sketch does not fit %s.budget_kb of %d, which holds %d cells; shrink the one or raise the other",
			depth, width, path, tier.BudgetKB, tier.BudgetKB*4096)
	}
	p.need(t.Seconds.Keep >= Duration(time.Minute) && t.Seconds.Keep <= t.Minutes.Keep && t.Minutes.Keep <= t.Hours.Keep,
		"tiers: seconds.keep must be at least 1m, and each larger tier must be kept at least as long")
	p.need(t.Days.Keep == 0 && t.All.Keep == 0, "tiers: days and all are kept for ever; remove their keep")
}

func (b Board) validate(p *problems, path string) {
	seen := map[time.Duration]bool{}
	for _, name := range b.Windows {
		duration, err := window.Parse(name)
		p.need(err == nil, "%s.windows: %w", path, err)
		p.need(err != nil || !seen[duration], "%s.windows lists %s twice", path, window.Name(duration))
		p.need(duration <= 3650*window.Day, "%s.windows: %s is over 3650d; use all", path, name)
		seen[duration] = seen[duration] || err == nil
	}
	p.need(b.MaxAge > 0, "%s.max_age must be a positive duration", path)
	p.need(b.CacheFor >= 0 && b.CacheFor <= Duration(window.Day), "%s.cache_for must be from 1s to 24h", path)
	p.need(b.MaxWeight >= 1 && b.MaxWeight <= math.MaxInt64, "%s.max_weight must be from 1 to %d", path, int64(math.MaxInt64))
	p.need(b.MaxGroups >= 0 && b.MaxGroups <= 1_000_000, "%s.max_groups must be from 0 to 1000000", path)
	p.need(b.Trending.Smoothing >= 1e-6 && b.Trending.Smoothing <= 1e18, "%s.trending.smoothing must be from 0.000001 to 1e18", path)
	p.need(b.Trending.MinScore >= 0 && b.Trending.MinScore <= 1e18, "%s.trending.min_score must be from 0 to 1e18", path)
	p.need(unsetOrFrom(0, b.Trending.MinSignificance), "%s.trending.min_significance must be from 0 to 1e18", path)
	p.need(unsetOrFrom(1, b.Trending.MinLift), "%s.trending.min_lift must be from 1 to 1e18", path)
	p.oneOf(path+".trending.method", b.Trending.Method, "ratio", "breakout")
	p.oneOf(path+".weights", b.Weights, WeightsCounts, WeightsAmounts)
	b.validateCount(p, path)
	b.validateDimensions(p, path)
	b.validateRules(p, path)
}

func (b Board) validateCount(p *problems, path string) {
	p.oneOf(path+".count", b.Count, CountEvents, CountActors)
	if b.Count != CountActors {
		p.need(b.Fields.Actor == "" && b.Rules.Actor == "", "%s says where its actor is, but counts events; add count: actors", path)
		return
	}
	p.need(!b.Returns, "%s has both count: actors and returns, but an actor cannot be taken back; use two boards", path)
	p.need(b.Weights != WeightsAmounts, "%s has both count: actors and weights: amounts, but an actor counts once whatever the amount; use two boards", path)
	p.need(!b.Exact, "%s has both count: actors and exact, but distinct actors are exact only while they fit the tiers' budgets; "+
		"remove exact, and use topk exact for the true counts", path)
}
