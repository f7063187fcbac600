//! The tags that name a language.

use icu_locale_core::Locale;

/// The two-letter codes of ISO 639-1.
const LANGUAGES: &str = "aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch \
    co cr cs cu cv cy da de dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he \
    hi ho hr ht hu hy hz ia id ie ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv \
    kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny \
    oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su \
    sv sw ta te tg th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu";

/// Reads a BCP 47 tag, or a POSIX name such as `cs_CZ.UTF-8`.
///
/// A country's code, such as `cz` or `dk`, is refused: ICU would take it for a language with no
/// rules of its own, and sort in the wrong order.
pub fn locale(name: &str) -> Option<Locale> {
    let locale: Locale = name.split(['.', '@']).next()?.replace('_', "-").parse().ok()?;
    let language = locale.id.language.as_str();
    let known = language.len() > 2 || LANGUAGES.split(' ').any(|code| code == language);
    known.then_some(locale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_country_is_no_language() {
        let tag = |name| locale(name).map(|it| it.to_string());
        assert_eq!(tag("cs_CZ.UTF-8").as_deref(), Some("cs-CZ"));
        assert!(["DE", "zu", "hsb", "und", "de-u-co-phonebk"].map(tag).iter().all(Option::is_some));
        assert!(["cz", "dk", "gr", "czech", "C", ""].map(tag).iter().all(Option::is_none));
    }
}
