//! The year in a date, however it is spelled.

/// The year of `1990`, `-44`, `1990-05-03`, `3. 5. 1990`, `May 1990`, `19900503` and the like.
/// A value with no year, or with two different ones, has none. Nor have 0 and 9999, which
/// catalogues write for an unknown date.
pub fn year(value: &str) -> Option<i32> {
    spelled_year(value.trim()).filter(|year| ![0, 9999].contains(year))
}

fn spelled_year(value: &str) -> Option<i32> {
    if let Some(year) = value
        .strip_suffix(".0")
        .unwrap_or(value)
        .parse::<i32>()
        .ok()
        .filter(|year| year.abs() < 10_000)
    {
        return Some(year);
    }
    // What follows a colon is a time of day, perhaps with a four-digit zone or fraction.
    let mut numbers = value.split(char::is_whitespace).flat_map(|word| {
        let zone = word.starts_with(['+', '-']) && value.contains(':');
        word.split(':')
            .next()
            .filter(|_| !zone)
            .unwrap_or("")
            .split(|letter: char| !letter.is_ascii_digit())
    });
    let mut years = numbers.by_ref().filter_map(|number| match number.len() {
        4 => number.parse().ok(),
        8 | 12 | 14
            if ("01"..="12").contains(&&number[4..6]) && ("01"..="31").contains(&&number[6..8]) =>
        {
            number[..4].parse().ok()
        }
        _ => None,
    });
    years.next().filter(|&first| years.all(|other| other == first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_spelling_with_one_year_has_that_year() {
        let spellings = [
            "1990",
            " 1990 ",
            "1990.0",
            "1990-05",
            "1990-05-03",
            "1990-05-03T10:30:00.1234+0200",
            "3. 5. 1990",
            "05/03/1990",
            "Thu, 3 May 1990 10:30:00 +0200",
            "19900503",
            "19900503103000",
            "c. 1990",
        ];
        for spelling in spellings {
            assert_eq!(year(spelling), Some(1990), "{spelling}");
        }
        assert_eq!(year("-44"), Some(-44));
    }

    #[test]
    fn no_year_is_guessed() {
        for value in [
            "",
            "unknown",
            "05/03/90",
            "1850-1852",
            "123456",
            "03051990",
            "0",
            "0000-00-00",
            "9999",
        ] {
            assert_eq!(year(value), None, "{value}");
        }
    }
}
