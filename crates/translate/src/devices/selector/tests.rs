use muster_engine::{Attribute, Capacity};

use super::*;
use crate::amounts::NANOS;

fn gpu() -> Item {
    let attributes = [
        ("model", Attribute::Text("H100-SXM".into())),
        ("index", Attribute::Number(3)),
        ("healthy", Attribute::Flag(true)),
        ("driver", Attribute::Version("550.54.15-rc.1+build".into())),
        ("resource.kubernetes.io/pcieRoot", Attribute::Text("pci0".into())),
    ];
    Item {
        maker: "gpu.example.com".into(),
        attributes: attributes.map(|(name, value)| (name.into(), value)).into(),
        capacities: vec![Capacity { name: "memory".into(), total: (80 << 30) * NANOS, ..Capacity::default() }],
        ..Item::default()
    }
}

/// `A` and `C` stand for the attributes and capacities of its own domain.
fn verdict(source: &str) -> Result<bool, String> {
    let source = source
        .replace("A.", "device.attributes['gpu.example.com'].")
        .replace("C.", "device.capacity['gpu.example.com'].");
    Program::compile(&source)?.run(&gpu())
}

#[test]
fn a_selector_reads_attributes_quantities_and_versions() {
    for source in [
        "device.driver == 'gpu.example.com' && !device.allowMultipleAllocations",
        "A.model.lowerAscii().startsWith('h100') && A.index in [1, 3] && A.healthy",
        "A.model.matches('^H[0-9]+-') && A.model.find('[0-9]+') == '100' && A.model.findAll('[A-Z]+') == ['H', 'SXM']",
        "device.attributes['resource.kubernetes.io'].pcieRoot == 'pci0'",
        "!has(device.attributes['other.example.com'].model) && !('model' in device.capacity['other.example.com'])",
        "!('other.example.com' in device.attributes)",
        "A.?missing.orValue(7) == 7",
        "C.memory == quantity('81920Mi') && C.memory.compareTo(quantity('80G')) == 1",
        "C.memory.sub(quantity('79Gi')).add(1).asInteger() == 1073741825 && !quantity('500m').isInteger()",
        "isQuantity('1k') && !isQuantity('1K') && quantity('-1').sign() == -1 && quantity('1.5').asApproximateFloat() == 1.5",
        "A.driver.isLessThan(semver('550.54.15')) && A.driver == semver('550.54.15-rc.1') && A.driver.minor() == 54",
        "semver('v01.2', true) == semver('1.2.0') && !isSemver('v1.2') && semver('1.10.0').isGreaterThan(semver('1.9.0'))",
        "cel.bind(own, device.attributes['gpu.example.com'], own.index == 3 && own.exists(name, name == 'model'))",
        "device.attributes.all(domain, device.attributes[domain].all(name, name.size() > 2))",
        "sets.contains(['a', 'b'], ['a']) && A.model.split('-')[1] == 'SXM' && type(A.index) == int",
        "A.missing == 1 || true",
    ] {
        assert_eq!(verdict(source), Ok(true), "{source}");
        assert_eq!(verdict(&format!("!({source})")), Ok(false), "{source}");
    }
}

#[test]
fn a_bad_selector_says_what_is_wrong() {
    let nested = |depth: usize| {
        (0..depth).fold("true".to_owned(), |inner, at| format!("[0,1,2,3,4,5,6,7,8,9].all(x{at}, {inner})"))
    };
    let doubled = (0..11)
        .rev()
        .fold("true".to_owned(), |inner, at| format!("cel.bind(x{}, x{at} + x{at} + x{at} + x{at}, {inner})", at + 1));
    for (source, part) in [
        ("device.driver ==".to_owned(), "does not compile"),
        (String::new(), "does not compile"),
        ("devices.driver == 'a'".to_owned(), "does not compile: devices is not declared"),
        ("A.missing == 1".to_owned(), "fails: No such key: missing"),
        ("A.index".to_owned(), "gives a value of the type int"),
        ("quantity('many').sign() == 1".to_owned(), "fails"),
        ("C.memory.isLessThan(semver('1.0.0'))".to_owned(), "fails"),
        ("A.model.matches('(a{1000}){1000}')".to_owned(), "fails"),
        ("-9223372036854775808 / -1 == 0".to_owned(), "fails"),
        (nested(7), "costs too much"),
        (format!("cel.bind(x0, 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa', {doubled})"), "costs too much"),
        (format!("{}true{}", "(".repeat(5000), ")".repeat(5000)), "does not compile"),
        (format!("1{} > 0", "+1".repeat(5000)), "does not compile"),
        (format!("device{}", ".a".repeat(5000)), "does not compile"),
        (format!("1{}", " in [1]".repeat(1400)), "does not compile"),
        (format!("'\\q{}'", "+1".repeat(5000)), "does not compile"),
        (format!("r'\\'{} + ''", "+1".repeat(5000)), "does not compile"),
        ((0..30).fold("1".to_owned(), |inner, _| format!("({inner}{})", "+1".repeat(60))), "does not compile"),
        ("true || ".repeat(2000) + "true", "is longer than"),
    ] {
        let cause = verdict(&source).unwrap_err();
        assert!(cause.contains(part), "{:.80}: {cause}", source);
    }
}

#[test]
fn the_deepest_selector_runs_on_an_ordinary_stack() {
    assert_eq!(verdict(&format!("1{} == 39", "+1".repeat(38))), Ok(true));
    assert_eq!(verdict(&format!("{}true{}", "(".repeat(12), ")".repeat(12))), Ok(true));
    let bound = (0..12).fold(format!("1{} > 0", "+1".repeat(24)), |inner, _| format!("cel.bind(x, 1, {inner})"));
    assert_eq!(verdict(&bound), Ok(true));
    assert_eq!(verdict(&format!("{}'{}' != ''", "A.index == 0 || ".repeat(150), "-.".repeat(99))), Ok(true));
}

#[test]
fn a_costly_selector_is_stopped_after_a_few_devices_and_a_cheap_one_never() {
    let hundred = format!("{:?}", Vec::from_iter(0..100));
    let costly = Program::compile(&format!("{hundred}.all(a, {hundred}.all(b, a + b >= 0))")).unwrap();
    let verdicts = Vec::from_iter((0..100).map(|_| costly.run(&gpu())));
    assert_eq!(verdicts[0], Ok(true));
    assert!(verdicts[30..].iter().all(|it| it.as_ref().is_err_and(|cause| cause.starts_with("costs too much"))));

    let cheap =
        Program::compile("device.attributes.exists(d, device.attributes[d].exists(name, name == 'index'))").unwrap();
    assert!((0..2000).all(|_| cheap.run(&gpu()) == Ok(true)));
    assert_eq!(cheap.spent.into_inner(), 0);
}

#[test]
fn a_long_list_is_cheap_and_ever_new_patterns_are_not() {
    let names = format!("{:?}", Vec::from_iter((0..100).map(|at| format!("GPU-{at:036}"))));
    for source in [format!("!(device.driver in {names})"), format!("{names}.all(name, name != device.driver)")] {
        let listing = Program::compile(&source).unwrap();
        assert_eq!((listing.run(&gpu()), listing.spent.into_inner()), (Ok(true), 0), "{source:.40}");
    }
    let thirty = format!("{:?}", Vec::from_iter(0..30));
    let patterns = format!("{thirty}.all(a, {thirty}.all(b, !'x'.matches(string(a) + '-' + string(b))))");
    assert!(verdict(&patterns).is_err_and(|cause| cause.contains("too many patterns")));
}
