package input

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

var (
	plainNumber = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	// groupedNumber has a separator between its thousands, as in 1,234,567.5 or 1 234 567.
	groupedNumber  = regexp.MustCompile(`^[1-9]\d{0,2}([,_'’\p{Zs}]\d{3})+(\.\d+)?$`)
	groupSeparator = regexp.MustCompile(`[,_'’\p{Zs}]`)
	decimalComma   = regexp.MustCompile(`^\d+,\d+$`)
	// ambiguousNumber is thousands in some countries, and a fraction in others. Nobody writes 2,000 for 2.
	ambiguousNumber = regexp.MustCompile(`^[1-9]\d{0,2}(,([1-9]\d\d|0[1-9]\d|00[1-9])|\.000)$`)
	numberAndUnit   = regexp.MustCompile(`^(.*?)(\pL*)$`)
)

// Count reads a whole number that is not negative, such as 1000 or 1,000. A leading zero does not make it octal.
func Count(text string) (int64, error) {
	digits := strings.TrimPrefix(strings.TrimSpace(text), "+")
	if groupedNumber.MatchString(digits) {
		digits = groupSeparator.ReplaceAllString(digits, "")
	}
	count, err := strconv.ParseUint(digits, 10, 63)
	if err != nil {
		return 0, fmt.Errorf("expected a whole number such as 1000, not %.40q", text)
	}
	return int64(count), nil
}

// Decimal reads a number that is not negative, such as 1.5, 1,5 or 1,234.5.
func Decimal(text string) (float64, error) {
	digits := strings.TrimPrefix(strings.TrimSpace(text), "+")
	switch {
	case ambiguousNumber.MatchString(digits):
		whole, rest := digits[:len(digits)-4], digits[len(digits)-3:]
		fraction := strings.TrimSuffix(strings.TrimRight(whole+"."+rest, "0"), ".")
		return 0, fmt.Errorf("%s has two readings: write %s or %s", digits, whole+rest, fraction)
	case groupedNumber.MatchString(digits):
		digits = groupSeparator.ReplaceAllString(digits, "")
	case decimalComma.MatchString(digits):
		digits = strings.Replace(digits, ",", ".", 1)
	}
	number, err := strconv.ParseFloat(digits, 64)
	if err != nil || !plainNumber.MatchString(digits) {
		return 0, fmt.Errorf("expected a number from 0, such as 2 or 0.5, not %.40q", strings.TrimSpace(text))
	}
	return number, nil
}

// Fraction reads a part of a whole, such as 0.1 or 10%.
func Fraction(text string) (float64, error) {
	digits, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	number, err := Decimal(digits)
	if isPercent {
		number /= 100
	}
	return number, err
}

// Size reads a number of bytes, such as 500, 2GB or 1.5 TiB.
func Size(text string) (int64, error) {
	parts := numberAndUnit.FindStringSubmatch(strings.Join(strings.Fields(text), " "))
	digits, unit := parts[1], parts[2]
	unitBytes, err := humanize.ParseBytes("1" + unit)
	if err != nil || digits == "" {
		return 0, fmt.Errorf("expected a size such as 500, 2GB or 1.5TiB, not %.40q", text)
	}
	if unitBytes == 1 {
		return Count(digits)
	}
	number, err := Decimal(digits)
	if err != nil {
		return 0, err
	}
	bytes := math.Round(number * float64(unitBytes))
	if bytes >= math.MaxInt64 {
		return 0, fmt.Errorf("the size %.40q is too large", text)
	}
	return int64(bytes), nil
}
