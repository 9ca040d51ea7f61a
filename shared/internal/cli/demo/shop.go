package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

var (
	colours     = []string{"navy", "olive", "charcoal", "rust", "cream", "sky blue"}
	departments = []struct {
		name, goods string
		// returned is the share of sales that come back.
		returned float64
	}{
		{"kitchen", "enamel mug,linen tea towel,cast-iron pan,stoneware bowl,pour-over kettle,pepper mill", 0.02},
		{"clothing", "merino jumper,rain jacket,flannel shirt,wool socks,canvas trainers,knitted hat", 0.25},
		{"home", "throw blanket,desk lamp,scented candle,cushion cover,picture frame,wall clock", 0.06},
		{"outdoors", "day pack,water bottle,camp stool,picnic rug,head torch,dry bag", 0.05},
	}
)

type product struct {
	sku, department string
	returned        float64
}

// Shop is the units that a shop sells and takes back. Each product goes in and out of fashion.
func Shop(now time.Time) *Feed {
	const fashionDays = 40
	random := rand.New(rand.NewPCG(5, 6))
	feed := &Feed{Board: "sales", random: random, rate: 0.01, next: now.AddDate(0, 0, -65)}
	var products []product
	for _, department := range departments {
		for good := range strings.SplitSeq(department.goods, ",") {
			for _, colour := range colours {
				sku := fmt.Sprintf("%s-%d", strings.ToUpper(department.name[:3]), 1001+len(products))
				products = append(products, product{sku, department.name, department.returned})
				feed.label(sku, capitalized(good)+", "+colour, "https://shop.example/products/"+sku)
			}
		}
	}
	random.Shuffle(len(products), func(i, j int) { products[i], products[j] = products[j], products[i] })
	zipf := rand.NewZipf(random, 1.1, 6, uint64(len(products)-1))
	feed.event = func(at time.Time) Event {
		for {
			n := zipf.Uint64()
			fashion := 0.7 + 0.3*math.Sin(2*math.Pi*at.Sub(now).Hours()/24/fashionDays+float64(n*n))
			if random.Float64() < fashion {
				return products[n].order(random)
			}
		}
	}
	return feed
}

func (p product) order(random *rand.Rand) Event {
	units := 1 + int(random.ExpFloat64())
	if random.Float64() < p.returned/(1+p.returned) {
		units = -units
	}
	dimensions := map[string]string{"department": p.department, "country": countries[random.IntN(len(countries))]}
	return Event{ItemID: p.sku, Dimensions: dimensions, Weight: units}
}
