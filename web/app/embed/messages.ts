import { defineMessages } from '../../views/messages/language.js';

export const embedMessages = defineMessages(
  {
    title: 'Embed this view',
    lesson: 'Lesson',
    show: 'Show',
    panels: {
      summary: 'Summary',
      table: 'Table',
      histogram: 'Histogram',
      heatmap: 'Heat map',
      sorted: 'Sorted errors',
      error: 'Error against value',
      tradeoff: 'Trade-off',
      inspector: 'Inspector',
      code: 'Code',
    },
    element: 'As an element',
    elementNote: 'It fits its column and follows your site’s theme.',
    frame: 'As an iframe',
    needs: (origin: string) =>
      `On a page of another site, this works only if ${origin} sends its files with the header Access-Control-Allow-Origin, as npm start, quantscope serve and GitHub Pages do. If that page has a content security policy, it must allow this address, and 'wasm-unsafe-eval' in script-src. Where the script cannot run, readers get the link.`,
    fallback: (subject: string) => `Open the interactive figure “${subject}”`,
    tensorFigure: 'What quantization does to a tensor',
    frameNote: 'For sites that allow no scripts. It needs no headers.',
    measuring: 'Measuring the figure’s height…',
    copy: 'Copy',
    preview: 'Preview',
    previewNote: 'What you change here goes into both snippets.',
    localData: (placeholder: string) =>
      `This data is only in your browser. Put it on your site as a file, and write its address in place of ${placeholder}.`,
    localSite:
      'These addresses work on this computer only. Publish the folder dist/site, and use its address in their place.',
    wholePage: 'The element has no such view, so it shows the current tensor. The iframe shows this view.',
  },
  {
    title: '嵌入此视图',
    lesson: '课程',
    show: '显示',
    panels: {
      summary: '概要',
      table: '表格',
      histogram: '直方图',
      heatmap: '热图',
      sorted: '误差排序',
      error: '误差与数值',
      tradeoff: '权衡',
      inspector: '检视器',
      code: '代码',
    },
    element: '作为元素',
    elementNote: '它会适应栏宽，并跟随网站的主题。',
    frame: '作为 iframe',
    needs: (origin) =>
      `用在其他网站的页面上时，${origin} 发送文件必须带有 Access-Control-Allow-Origin 响应头（npm start、quantscope serve 和 GitHub Pages 都会带上）。若该页面有内容安全策略，须允许此地址，并在 script-src 中加入 'wasm-unsafe-eval'。脚本无法运行时，读者会看到其中的链接。`,
    fallback: (subject) => `打开交互图“${subject}”`,
    tensorFigure: '量化对张量的影响',
    frameNote: '适用于不允许脚本的网站，无需任何响应头。',
    measuring: '正在测量图的高度…',
    copy: '复制',
    preview: '预览',
    previewNote: '在这里所做的调整会写入上面两段代码。',
    localData: (placeholder) =>
      `这些数据只在你的浏览器中。请将其作为文件放到你的网站上，并用它的地址替换 ${placeholder}。`,
    localSite: '这些地址只在本机有效。请发布 dist/site 文件夹，并改用它的地址。',
    wholePage: '元素没有这种视图，因此显示当前张量。iframe 显示此视图。',
  },
);
