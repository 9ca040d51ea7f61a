package source

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const (
	secondsPerDay = 24 * 60 * 60
	// julianEpoch is the Julian day of 1 January 1970.
	julianEpoch = 2440588
	// maxDecimalScale is that of Arrow's widest decimal.
	maxDecimalScale = 76
)

// parquetText returns the function that spells a column's values as a table's cells.
func parquetText(t parquet.Type) func(parquet.Value) string {
	var logical format.LogicalTypeValue
	if annotation := t.LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch logical := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return func(v parquet.Value) string { return string(v.ByteArray()) }
	case *format.TimestampType:
		layout := "2006-01-02 15:04:05.999999999" // It has no zone, so --tz applies.
		if logical.IsAdjustedToUTC {
			layout = time.RFC3339Nano
		}
		return func(v parquet.Value) string { return sinceEpoch(v.Int64(), logical.Unit).Format(layout) }
	case *format.TimeType:
		return func(v parquet.Value) string { return sinceEpoch(v.Int64(), logical.Unit).Format("15:04:05.999999999") }
	case *format.DateType:
		return func(v parquet.Value) string {
			return time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC().Format(time.DateOnly)
		}
	case *format.DecimalType:
		return func(v parquet.Value) string { return decimalText(v, min(int(logical.Scale), maxDecimalScale)) }
	case *format.UUIDType:
		return func(v parquet.Value) string {
			b := v.ByteArray()
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}
	case *format.IntType:
		if !logical.IsSigned {
			return unsignedText
		}
	}
	return physicalText
}

func sinceEpoch(n int64, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(n).UTC()
	case *format.MicroSeconds:
		return time.UnixMicro(n).UTC()
	}
	return time.Unix(0, n).UTC()
}

// decimalText leaves out trailing zeros, so that 1.000 is not taken for a thousand.
func decimalText(v parquet.Value, scale int) string {
	unscaled := big.NewInt(v.Int64())
	if v.Kind() == parquet.ByteArray || v.Kind() == parquet.FixedLenByteArray {
		twosComplement := v.ByteArray()
		unscaled.SetBytes(twosComplement)
		if len(twosComplement) > 0 && twosComplement[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))))
		}
	}
	if scale <= 0 {
		return unscaled.String()
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	text := new(big.Rat).SetFrac(unscaled, divisor).FloatString(scale)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func unsignedText(v parquet.Value) string {
	if v.Kind() == parquet.Int32 {
		return strconv.FormatUint(uint64(v.Uint32()), 10)
	}
	return strconv.FormatUint(v.Uint64(), 10)
}

func physicalText(v parquet.Value) string {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.FormatBool(v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.FormatInt(v.Int64(), 10)
	case parquet.Int96: // Spark's and Hive's timestamp: the nanoseconds of a day, and its Julian number.
		words := v.Int96()
		return time.Unix((int64(words[2])-julianEpoch)*secondsPerDay, int64(words[1])<<32|int64(words[0])).UTC().Format(time.RFC3339Nano)
	case parquet.Float:
		return floatText(float64(v.Float()), 32)
	case parquet.Double:
		return floatText(v.Double(), 64)
	}
	// Some writers do not mark their strings as such.
	if v.Kind() == parquet.ByteArray && utf8.Valid(v.ByteArray()) {
		return string(v.ByteArray())
	}
	return hex.EncodeToString(v.ByteArray())
}

// floatText takes NaN for a missing value, as pandas does.
func floatText(f float64, bits int) string {
	if math.IsNaN(f) {
		return ""
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}
