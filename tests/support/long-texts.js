// Text of each form that `open` reads, in the shapes that cost the most memory for their length.

const times = (count, item, separator = '') => Array.from({ length: count }, (_, i) => item(i)).join(separator);

/** Each gives the text and the shape of its tensor. A `scale` of 1 comes close to one of the limits. */
export const LONG_TEXTS = {
  'a CSV': (scale) => [`${times(100, () => '-0.12345', ',')}\n`.repeat(1e5 * scale), [1e5 * scale, 100]],
  'short lines': (scale) => ['1.5,2,3,4,5,6,7,8,9,0.5\r\n'.repeat(2e6 * scale), [2e6 * scale, 10]],
  'one line': (scale) => ['1.25,'.repeat(2e7 * scale).slice(0, -1), [2e7 * scale]],
  'two lines under a header': (scale) => [
    ['ab;', '1.5;', '2.5;'].map((cell) => cell.repeat(6e6 * scale)).join('\n'),
    [2, 6e6 * scale],
  ],
  'quoted cells': (scale) => ['"a\nb","1.5","2.5","3.5","4.5","5.5"\n'.repeat(1e6 * scale), [1e6 * scale, 5]],
  'a vocabulary': (scale) => [`“語${' −0.5 0.25 0.12'.repeat(2)} 0.5 0.5\r\n`.repeat(2e6 * scale), [2e6 * scale, 8]],
  'full-width digits': (scale) => ['１.５\t２.５\t３.５\t４.５\n'.repeat(2e6 * scale), [2e6 * scale, 4]],
  'a list': (scale) => [`[${'1.5,'.repeat(2e7 * scale - 1)} 2]`, [2e7 * scale]],
  'a list of strings': (scale) => [`[${'"12",'.repeat(19e6 * scale - 1)}"2"]`, [19e6 * scale]],
  'a list of lists': (scale) => [`[${'[1.5, 2, 3, 4, 5, 6, 7, 8, 9, 0.5],'.repeat(19e5 * scale)}]`, [19e5 * scale, 10]],
  'rows with semicolons': (scale) => [`[${'1.5 2 3 4;'.repeat(5e6 * scale)}]`, [5e6 * scale, 4]],
  'labelled lists': (scale) => [`[${'["cat",1.5,2.5,3.5,4.5,5.5,6.5],'.repeat(19e5 * scale)}]`, [19e5 * scale, 6]],
  records: (scale) => ['{"name":"語","a":1.5,"b":2.5,"c":3.5,"d":4.5}\n'.repeat(2e6 * scale), [2e6 * scale, 4]],
  'records with lists': (scale) => [`{"id":1,"e":[${'0.5,'.repeat(15)}1]}\n`.repeat(1e6 * scale), [1e6 * scale, 16]],
  'a typed array': (scale) => [`{${times(7e6 * scale, (i) => `"${i}":0.5`, ',')}}`, [7e6 * scale]],
};
